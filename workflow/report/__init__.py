"""From records to one DataFrame of measures, and from there to tables, figures and the page."""
