"""One module for each format of workbook."""
