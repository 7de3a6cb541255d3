"""Divides the sequences into the folds that are held out in turn."""


def fold_members(sequences: int, folds: int | str | None) -> list[list[int]]:
    """The sequences of each fold, by their place. They are dealt out in turn; without a number, one to a fold."""
    count = min(folds, sequences) if isinstance(folds, int) else sequences
    return [list(range(fold, sequences, count)) for fold in range(count)]
