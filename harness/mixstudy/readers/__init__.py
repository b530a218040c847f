"""`mixstudy fit`: a user's file in; tables, figures, draws and a classification out."""
