"""Looks series up in Prometheus text."""

from prometheus_client.parser import text_string_to_metric_families


class Scrape:
    """Prometheus text, as the official client reads it."""

    def __init__(self, text):
        self.text = text
        families = text_string_to_metric_families(text)
        self.samples = [sample for family in families for sample in family.samples]

    def all(self, name, /, **labels):
        return [
            one for one in self.samples if one.name == name and labels.items() <= one.labels.items()
        ]

    def value(self, name, /, **labels):
        """None if there is no such series."""
        found = self.all(name, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None

    def names(self):
        return {one.name for one in self.samples}

    def values(self, name, **labels):
        return [sample.value for sample in self.all(name, **labels)]

    def by(self, label, name, **labels):
        samples = self.all(name, **labels)
        found = {sample.labels.get(label): sample.value for sample in samples}
        assert len(found) == len(samples)
        return found
