// A body is its position, with its mass in w.
kernel void nbody(global const float4 *bodies, global float4 *accelerations, uint n) {
  uint i = get_global_id(0);
  float3 me = bodies[i].xyz, total = 0;
  for (uint j = 0; j < n; j++) {
    float4 other = bodies[j];
    float3 d = other.xyz - me;
    float inverse = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f);
    total += d * (other.w * inverse * inverse * inverse);
  }
  accelerations[i] = (float4)(total, 0);
}
