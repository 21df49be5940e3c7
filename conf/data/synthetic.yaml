name: synthetic
ratings: 20000
users: null   # null: 3 x the square root of the number of ratings
items: null   # null: 2 x the square root of the number of ratings
rank: 3
noise: 0.5
seed: 0
