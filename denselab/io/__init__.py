"""File readers: delimited text, workbooks, MATLAB, ARFF, Parquet and images."""
