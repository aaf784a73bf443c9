"""The only code that prints: results as text, the commands, the pytest plugin and the report."""
