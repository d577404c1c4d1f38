"""Tables, figures, the HTML report and the paper's figures."""
