name: ml100k
sources: [grouplens, pypi]
archive:
  url: https://files.grouplens.org/datasets/movielens/ml-100k.zip
  md5: "0e33842e24a9c977be4e0107933c0723"
