"""Files that appear whole, and the forms that tables and arrays take in them."""
