"""Fisher's irises from raw measurements to verified Verilog, by particle swarm. The data comes with scikit-learn."""

from sklearn.datasets import load_iris

import hwneuron as hw

iris = load_iris()
species = iris.target_names[iris.target]

training = hw.train(iris.data, species)
print(training)
design = hw.build(training.save("iris.onnx"), data=iris.data, label=species)
design.save("rtl/iris")
print(design)
