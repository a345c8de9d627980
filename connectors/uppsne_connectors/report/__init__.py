"""The HTML pages of the dashboard and of `uppsne report`."""
