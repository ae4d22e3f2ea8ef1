"""What an analysis found, as the sentences and grids that the terminal and the page share."""
