"""Reads a page of metrics with both parsers of the official Prometheus client.

Usage: scrape.py URL. Prints the samples as JSON. The OpenMetrics parser is the strict one: it also
checks that buckets add up, and that no series is there twice.
"""

import json
import sys
from collections.abc import Iterable
from urllib.request import ProxyHandler, build_opener

from prometheus_client import Metric, parser
from prometheus_client.openmetrics import parser as strict_parser


def samples(families: Iterable[Metric]) -> list[dict[str, object]]:
    return [
        {"name": sample.name, "labels": sample.labels, "value": sample.value}
        for family in families
        for sample in family.samples
    ]


def main(url: str) -> None:
    with build_opener(ProxyHandler({})).open(url, timeout=90) as response:
        kind, page = response.headers.get_content_type(), response.read().decode()
    if kind != "application/openmetrics-text":
        sys.exit(f"The page is served as {kind}")
    strict = samples(strict_parser.text_string_to_metric_families(page))  # type: ignore[no-untyped-call]
    if strict != samples(parser.text_string_to_metric_families(page)):
        sys.exit("The two parsers read different samples")
    json.dump(strict, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
