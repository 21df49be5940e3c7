name: ml25m
sources: [grouplens]
archive:
  url: https://files.grouplens.org/datasets/movielens/ml-25m.zip
  md5: "6b51fb2759a8657d3bfcbfc42b592ada"
