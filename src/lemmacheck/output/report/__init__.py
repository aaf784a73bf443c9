"""One self-contained HTML page about a run. Nothing outside this package imports it until a page is asked for."""
