#pragma once

// What a kernel that was compiled for the host asks of the stand-in. It includes nothing.

struct StandInIndex {
  unsigned x, y, z;
};

struct StandInHooks {
  StandInIndex thread, block, grid;

  void (*sync_block)();
  /// Lets other threads and blocks run.
  void (*sleep)();
  /// Each waits for all 32 lanes of the warp.
  unsigned long long (*shuffle)(unsigned mask, unsigned long long value, unsigned lane);
  unsigned (*match)(unsigned mask, unsigned long long value, unsigned long long wanted);
  /// Ends the launch with that error.
  void (*fault)(int status);
  /// Told of each load and store, if the kernel was compiled to be watched.
  void (*note_access)(const void* address, unsigned bytes, bool is_store, const void* site);

  unsigned short (*f32_to_f16)(float);
  float (*f16_to_f32)(unsigned short);
  double (*fmod)(double, double);
  double (*floor)(double);
  double (*sqrt)(double);
};

/// What the kernel's library tells the stand-in in turn.
struct StandInKernel {
  void (*enter)(void* first_parameter, void* second_parameter);
  unsigned long parameter_bytes[2];
  char* shared_begin;
  char* shared_end;
};
