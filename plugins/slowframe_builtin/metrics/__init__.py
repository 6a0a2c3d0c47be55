"""The five picture metrics of the DeepLLE paper."""
