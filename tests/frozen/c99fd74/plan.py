# /// langur
# format = 1
# task = "Price an item"
# returns = """
# {
#  \"format\": \"decimal\",
#  \"type\": [
#   \"number\",
#   \"string\"
#  ]
# }"""
#
# [actions]
# price_of = "frozen_actions:price_of"
#
# [inputs]
# item = "str"
# rate = "Decimal"
# ///

return price_of(inputs.item) * inputs.rate
