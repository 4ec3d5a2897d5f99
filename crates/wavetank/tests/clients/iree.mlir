// The softmax of each row of a matrix product.
func.func @main(%a: tensor<64x128xf16>, %b: tensor<128x96xf16>) -> tensor<64x96xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<64x96xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<64x96xf32>) -> tensor<64x96xf32>
  %product = linalg.matmul ins(%a, %b : tensor<64x128xf16>, tensor<128x96xf16>)
      outs(%zeros : tensor<64x96xf32>) -> tensor<64x96xf32>
  %result = linalg.softmax dimension(1) ins(%product : tensor<64x96xf32>)
      outs(%empty : tensor<64x96xf32>) -> tensor<64x96xf32>
  return %result : tensor<64x96xf32>
}
