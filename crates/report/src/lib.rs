//! Terminal, CSV, JSON and SVG views of an analysis.
