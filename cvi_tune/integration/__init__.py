"""The scorer and the splitter for scikit-learn's own searches."""
