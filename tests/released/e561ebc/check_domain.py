import pitwi

pitwi.check_domain("frozenlake")
