"""The built-in methods, masks, metrics and datasets. Each subpackage imports by itself."""
