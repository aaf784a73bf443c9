"""The trusted judge: graphs, their exact values, and rulings on points. It imports nothing else of lemmacheck."""
