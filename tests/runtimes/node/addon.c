// An addon that spins, and then calls back into JavaScript.
#include <node_api.h>

__attribute__((noinline)) static void native_spin(void) {
  for (volatile int i = 0; i < 20000; i++) {
  }
}

static napi_value addon_down(napi_env env, napi_callback_info info) {
  size_t count = 1;
  napi_value callback, self, result;
  napi_get_cb_info(env, info, &count, &callback, &self, NULL);
  native_spin();
  napi_call_function(env, self, callback, 0, NULL, &result);
  return result;
}

NAPI_MODULE_INIT() {
  napi_value down;
  napi_create_function(env, "down", NAPI_AUTO_LENGTH, addon_down, NULL, &down);
  napi_set_named_property(env, exports, "down", down);
  return exports;
}
