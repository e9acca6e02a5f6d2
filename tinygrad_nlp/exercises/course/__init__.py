"""The solved files. The blanks are made from them, and students' answers are held against them."""
