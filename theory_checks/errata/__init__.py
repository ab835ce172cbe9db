"""Statements that fail as printed. Each has a counterexample, and a correction that must hold."""
