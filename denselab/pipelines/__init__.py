"""One module for each script in the top-level pipelines/. Its `run_pipeline` trains recipes and tests claims."""
