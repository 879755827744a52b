# @package _global_
# With the family of the model, this names a file in optim/.
recipe: fast
