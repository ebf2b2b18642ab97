"""`w2vcli filter`"""

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command


@click.command("filter", cls=Command)
@shared.corpora
@click.option(
    "-o",
    "--output",
    type=shared.PATH,
    required=True,
    metavar="OUT",
    help="Where the kept records go. Its name gives the format; with no suffix, a folder gives a folder.",
)
@shared.file_option("--rejected", "Where the other records go, each with the reason.", metavar="OUT")
@shared.file_option("--classifier", "A classifier of ours or of fastText's.")
@click.option("--keep", metavar="LABEL", multiple=True, help="Keep the records with this label. It may be repeated.")
@click.option("--threshold", type=float, metavar="P", help="The least probability of that label.")
@click.option("-k", type=shared.POSITIVE, metavar="N", help="Look for it among the N likeliest labels.  [default: 1]")
@click.option("--drop-duplicates", is_flag=True, help="Drop each record that copies an earlier kept one.")
@shared.ruled("min_score")
@click.option("--resume", is_flag=True, help="Skip the shards that a run into the same folder has finished.")
@shared.lang
@shared.untagged_reading
@shared.cluster
@shared.computes(own_threads=True)
def command(corpus: tuple[str, ...], output: str, options: Options) -> None:
    """Keep the records that have a label, or that are no copies.

    They come out in their order, with every field as it was. The counts are printed at the end, on stderr.
    """
    from w2vcli.api.filtering import check_filter_options, filter_request
    from w2vcli.curation.job import filter_records

    check_filter_options(options)
    filter_records(filter_request(shared.corpus_files(corpus, options), corpus, output, options))
