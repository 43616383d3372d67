"""The page on which the operator frames, focuses and scans."""
