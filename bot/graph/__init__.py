"""Both graph formats, compiled to one model."""
