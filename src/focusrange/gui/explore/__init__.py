"""The page on which a result, or a single image, is looked at and measured."""
