"""Readers turn files into rows. They know no layout and no rules, so any of them serves any benchmark."""
