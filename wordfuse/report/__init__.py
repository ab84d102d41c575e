"""What people read: the tables, figures and page of `results/`, and views of what the stages leave."""
