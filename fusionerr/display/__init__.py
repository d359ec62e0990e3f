"""What every part shows or saves in the same way: tables, progress bars, colours and files."""
