// Prices call options in double precision, with the device library's log, exp, sqrt and erfc.
#include "example.h"

struct Market {
  double interest_rate, volatility;
};

__host__ __device__ double normal_cdf(double x) { return 0.5 * erfc(-x / sqrt(2.0)); }

__host__ __device__ double call_price(Market market, double spot, double strike, double years) {
  double spread = market.volatility * sqrt(years);
  double d = (log(spot / strike) + market.interest_rate * years) / spread + spread / 2;
  return spot * normal_cdf(d) - strike * exp(-market.interest_rate * years) * normal_cdf(d - spread);
}

__global__ void price(Market market, const double *spot, const double *strike, const double *years, double *prices,
                      int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) prices[i] = call_price(market, spot[i], strike[i], years[i]);
}

int main() {
  const int n = 10'000;
  const Market market{0.03, 0.25};
  auto spot = random_vector<double>(n, 20, 150), strike = random_vector<double>(n, 20, 150);
  auto years = random_vector<double>(n, 0.1, 5);

  DeviceArray<double> device_spot(spot), device_strike(strike), device_years(years), prices(n);
  price<<<blocks_for(n, 256), 256>>>(market, device_spot, device_strike, device_years, prices, n);

  std::vector<double> expected(n);
  for (int i = 0; i < n; i++) expected[i] = call_price(market, spot[i], strike[i], years[i]);
  verify("option prices", prices.to_host(), expected, 1e-12);
}
