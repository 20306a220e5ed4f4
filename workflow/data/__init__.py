"""Reading, cleaning and splitting the data sets."""
