import gc

gc.set_threshold(100_000)  # the usual 700 makes collecting a fifth of the time that imports and Hydra take
