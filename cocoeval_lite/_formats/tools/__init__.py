"""The exports of labelling tools and frameworks, read through `collecting` and `drawn`."""
