name: ml32m
sources: [grouplens]
archive:
  url: https://files.grouplens.org/datasets/movielens/ml-32m.zip
  md5: "d472be332d4daa821edc399621853b57"
