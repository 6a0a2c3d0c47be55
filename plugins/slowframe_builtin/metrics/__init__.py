"""The five picture metrics of the DeepLLE paper, and two that score only the subject."""
