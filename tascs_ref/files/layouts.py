"""The table formats of other programs."""

import re
from collections.abc import Sequence
from typing import NamedTuple

NEVER = "(?!)"


class Layout(NamedTuple):
    """A format, as case-insensitive regular expressions."""

    name: str
    header: str = NEVER  # Required column names, joined by spaces. "" is any transposed table.
    ids: str = NEVER  # The name of the id column.
    compound_id: str = NEVER  # The names of the columns that form another id, joined by "_".
    annotations: str = NEVER  # The names of the columns that are not data.
    marker: str = NEVER  # The start of a line that is not data, in any file.
    sample_id: str = NEVER  # A sample's column name. The last group that matches is another id.


POSITION = "chr|chrom|chromosome|seqnames|(chrom)?(start|end)"

LAYOUTS = (
    Layout(
        "BED",
        header="chr|chrom|chromosome|seqnames (chrom)?start (chrom)?end",
        ids="name|pid|(gene|phenotype)?_?id",
        compound_id=POSITION,
        annotations=f"{POSITION}|gid|strand|score|width|length",
        marker=r"track (name|type)=|browser (position|hide) ",
    ),
    Layout("GCT", "name description", ids="name", annotations="description"),
    Layout("featureCounts", "geneid chr start", "geneid", annotations=f"{POSITION}|strand|length"),
    Layout("HTSeq", marker="__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_)"),
    Layout("STAR", marker=r"N_(unmapped|multimapping|noFeature|ambiguous)\b"),
    Layout("PLINK .raw", "iid pat mat", annotations="pat|mat|sex|phenotype"),
    Layout("PLINK", "iid", ids="iid", compound_id="fid|iid", annotations="fid|sid"),
    Layout(
        "PLINK .traw",
        header=r"chr snp \(c\)m pos",
        ids="snp",
        annotations=r"chr|\(c\)m|pos|counted|alt",
        sample_id=r"(.+)_\1|[^_]+_(.+)",
    ),
    Layout("GEO", "id_ref", "id_ref", marker="!(series|sample|platform)_"),
    Layout(
        "BIOM or QIIME",
        header="(otu|feature).?id",
        ids="(otu|feature).?id",
        annotations="taxonomy|taxon|consensus ?lineage|confidence",
        marker="#q2:types",
    ),
    Layout("mothur", "label group numotus", ids="group", annotations="label|numotus"),
    Layout("R", header="", sample_id=r"[xv](\d.*)"),
    Layout(
        "feature table",
        header="",
        annotations=f"{POSITION}|stop|pos|position|strand|ref|alt|width|description|taxonomy"
        "|(gene|exon|transcript|eff|effective)?[ _.]?(length|biotype)|gene_type",
        sample_id=r"(?:.*/)?([^.]+).*\.[bs]am",
    ),
)

MARKERS = {
    f"the marker lines of {row.name}": re.compile(f'(?i)"?({row.marker})')
    for row in LAYOUTS
    if row.marker != NEVER
}


def find_layouts(column_names: Sequence[str], is_transposed: bool = False) -> list[Layout]:
    """Return the layouts that apply to a table with this header."""
    names = [*column_names[:10], *column_names[-10:]]
    return [
        layout
        for layout in LAYOUTS
        if (layout.header or is_transposed)
        and all(find_columns(pattern, names) for pattern in layout.header.split())
    ]


def find_columns(pattern: str, column_names: Sequence[str]) -> list[int]:
    """Return the indices of the names that match `pattern`, ignoring "#" and quotes."""
    matches = re.compile(pattern, re.IGNORECASE).fullmatch
    return [index for index, name in enumerate(column_names) if matches(name.strip("#' "))]
