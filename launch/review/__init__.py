"""The page on which a curator reviews, decides and exports."""
