name: median
limit: ${vote_limit}
