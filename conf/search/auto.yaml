# config.yaml's defaults: a grid, folds and a metric that suit the table.
{}
