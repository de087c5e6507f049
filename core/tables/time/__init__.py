"""From text to instants, and from instants to the steps of a clock."""
