"""fairseq as a second engine, and its file formats. Only `paradise_plugin` imports it, in its own environment."""
