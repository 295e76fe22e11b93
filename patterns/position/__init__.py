"""Our predictor by position: what a cell, its row, its column and its neighbours tend to hold."""
