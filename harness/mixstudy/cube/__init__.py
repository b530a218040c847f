"""The variables, declared once, and the store that holds them."""
