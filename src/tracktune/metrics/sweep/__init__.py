"""What scores many keep settings of one linking at once."""
